# Tests are found by their file names, which docs/installing.md lists.
hastings_find_catch()

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_features(test_main PUBLIC cxx_std_20)
target_include_directories(test_main PUBLIC .)

# One program of SOURCES, and one ctest entry per source so that they run in parallel.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;FLAGS;LAUNCHER")
  if(NOT arg_SOURCES)
    return()
  endif()
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE hastings_program test_main)
  target_compile_options(test_${name} PRIVATE ${arg_FLAGS} -UNDEBUG)
  target_link_options(test_${name} PRIVATE ${arg_FLAGS})
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source STEM stem)
    # A file that runs no test fails, unless its tests wait for the reference data.
    file(STRINGS ${source} optional REGEX "HASTINGS_REFERENCE_DIR")
    set(if_empty "")
    if(Catch2_VERSION VERSION_LESS 3 AND NOT optional)
      set(if_empty --warn NoTests)
    elseif(Catch2_VERSION VERSION_GREATER_EQUAL 3 AND optional)
      set(if_empty --allow-running-no-tests)
    endif()
    add_test(NAME ${name}/${stem} COMMAND ${arg_LAUNCHER} $<TARGET_FILE:test_${name}>
                                          --filenames-as-tags "[#${stem}]~[.]" ${if_empty})
    set_tests_properties(${name}/${stem} PROPERTIES COST 10)
  endforeach()
endfunction()

hastings_glob(test_sources */*_test.cpp)
list(REMOVE_ITEM test_sources building/asan_test.cpp building/tsan_test.cpp mpi/mpi_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  set(sources ${test_sources})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  add_test_program(${folder} SOURCES ${sources} FLAGS -O2)
endforeach()

if(HASTINGS_MPI)
  add_test_program(mpi SOURCES mpi/mpi_test.cpp FLAGS -O2
                   LAUNCHER ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
  target_link_libraries(test_mpi PRIVATE MPI::MPI_CXX)
  # Open MPI has to be told to run as root, as in a container, and on a machine that is busy.
  set_tests_properties(mpi/mpi_test PROPERTIES PROCESSORS 2 ENVIRONMENT
                       "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;\
OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_MCA_mpi_yield_when_idle=1")
endif()

include("${PROJECT_SOURCE_DIR}/cmake/sanitizer_tests.cmake")
include("${PROJECT_SOURCE_DIR}/cmake/compile_tests.cmake")

list(GET hastings_eigen_dirs 0 eigen_dir)
foreach(way IN ITEMS install fetch include)
  add_test(NAME package/${way}
           COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh" ${way} "${CMAKE_COMMAND}"
                   "${PROJECT_BINARY_DIR}" "${eigen_dir}" "${Eigen3_DIR}")
  set_tests_properties(package/${way} PROPERTIES SKIP_RETURN_CODE 77 COST 10 ENVIRONMENT
                       "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
