hastings_find_benchmark()

hastings_glob(sources *.cpp)
if(sources)
  hastings_add_fast_program(hastings_bench hastings_bench ${sources})
  target_link_libraries(hastings_bench PRIVATE benchmark::benchmark_main)
endif()

if(HASTINGS_MPI)
  hastings_add_fast_program(bench_ranks ranks mpi/ranks.cpp)
  target_link_libraries(bench_ranks PRIVATE MPI::MPI_CXX)
endif()

# The C++ peers are built on the same Eigen as the library.
list(GET hastings_eigen_dirs 0 eigen_dir)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/eigen_dir.txt" "${eigen_dir}")
