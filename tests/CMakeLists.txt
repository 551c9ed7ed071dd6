# Tests are found by their file names, which docs/installing.md lists.
option(HASTINGS_UNIT_TESTS_ONLY "Leave out the tests of compiling, packaging and the docs" OFF)
set(HASTINGS_TEST_FOLDERS "" CACHE STRING "The folders of unit tests to build; by default all")
set(HASTINGS_SANITIZE "" CACHE STRING "Sanitizers for all unit tests, such as address,undefined")
hastings_find_catch()

add_library(test_main STATIC support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_features(test_main PUBLIC cxx_std_20)
target_include_directories(test_main PUBLIC .)

# One program of SOURCES, and one ctest entry per source so that they run in parallel. The sources
# are compiled together, since most of the time goes into what they share.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "SOURCES;FLAGS;LAUNCHER")
  add_executable(test_${name} ${arg_SOURCES})
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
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
    add_test(NAME ${name}/${stem}
             COMMAND ${arg_LAUNCHER} ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:test_${name}>
                     --filenames-as-tags "[#${stem}]~[.]${arg_EXCEPT}" ${if_empty})
    set_tests_properties(${name}/${stem} PROPERTIES COST 10)
  endforeach()
endfunction()

include("${PROJECT_SOURCE_DIR}/cmake/sanitizer_tests.cmake")

hastings_glob(test_sources */*_test.cpp)
list(FILTER test_sources EXCLUDE REGEX "^(building|mpi)/")
if(HASTINGS_SANITIZE)  # the allocation tests replace malloc, as sanitizers do
  list(FILTER test_sources EXCLUDE REGEX "^allocation/")
endif()
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  set(sources ${test_sources})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  if(HASTINGS_TEST_FOLDERS AND NOT folder IN_LIST HASTINGS_TEST_FOLDERS)
    continue()
  elseif(HASTINGS_SANITIZE)
    add_sanitizer_program(${folder} ${HASTINGS_SANITIZE} ${sources})
  elseif(folder MATCHES "^(math|model|diagnostics|run)$")
    add_test_program(${folder} SOURCES ${sources} FLAGS -O2)
  else()  # these hold many samplers each, and take twice as long to compile at -O2
    add_test_program(${folder} SOURCES ${sources} FLAGS -O1)
  endif()
endforeach()

if(HASTINGS_MPI)
  add_test_program(mpi SOURCES mpi/mpi_test.cpp FLAGS -O1
                   LAUNCHER ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
  target_link_libraries(test_mpi PRIVATE MPI::MPI_CXX)
  # Open MPI has to be told to run as root, as in a container, and on a machine that is busy.
  set_tests_properties(mpi/mpi_test PROPERTIES PROCESSORS 2 ENVIRONMENT
                       "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;\
OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_MCA_mpi_yield_when_idle=1")
endif()

if(HASTINGS_UNIT_TESTS_ONLY)
  return()
endif()

add_sanitizer_program(asan address,undefined building/asan_test.cpp
                      diagnostics/short_chains_test.cpp)
add_sanitizer_program(tsan thread building/tsan_test.cpp)
include("${PROJECT_SOURCE_DIR}/cmake/compile_tests.cmake")

list(GET hastings_eigen_dirs 0 eigen_dir)
foreach(way IN ITEMS install fetch include)
  add_test(NAME package/${way}
           COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh" ${way} "${CMAKE_COMMAND}"
                   "${PROJECT_BINARY_DIR}" "${eigen_dir}" "${Eigen3_DIR}")
  set_tests_properties(package/${way} PROPERTIES SKIP_RETURN_CODE 77 COST 10 ENVIRONMENT
                       "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
