cmake_minimum_required(VERSION 3.21...3.31)
project(hastings VERSION 0.2.1 LANGUAGES CXX
        DESCRIPTION "Header-only Markov chain Monte Carlo on SIMD lanes")

option(HASTINGS_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)
find_package(Threads REQUIRED)

add_library(hastings INTERFACE)
add_library(hastings::hastings ALIAS hastings)
target_compile_features(hastings INTERFACE cxx_std_20)
target_include_directories(hastings INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(hastings INTERFACE Threads::Threads)
hastings_use_eigen(hastings)

if(HASTINGS_INSTALL)
  include(cmake/install.cmake)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

option(HASTINGS_BUILD_TESTS "Build the tests" ON)
option(HASTINGS_BUILD_EXAMPLES "Build the examples" ON)
option(HASTINGS_BUILD_STUDIES "Build the long statistical studies" OFF)
option(HASTINGS_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(HASTINGS_MPI "Build the tests and benchmarks that need MPI" OFF)
option(HASTINGS_WERROR "Treat warnings in the project's own programs as errors" ON)
set(HASTINGS_ARCH -march=native CACHE STRING "The architecture flags of the project's own programs")
set(HASTINGS_OPTIMISE -O3 CACHE STRING "How examples, studies and benchmarks are optimised")
set(HASTINGS_REFERENCE_DIR "" CACHE PATH "A folder of reference data, which switches on more tests")

include(cmake/programs.cmake)

if(HASTINGS_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

if(HASTINGS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(HASTINGS_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(HASTINGS_BUILD_STUDIES)
  add_subdirectory(tests/studies)
endif()
if(HASTINGS_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
