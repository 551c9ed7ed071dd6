# Finds each dependency: an installed copy first, then Debian's package, then a pinned download.
include(FetchContent)

# Only run.sh asks for apt, so a plain cmake call or a parent project never changes the system.
macro(hastings_find package debian_package)
  find_package(${package} ${ARGN} CONFIG QUIET)
  if(NOT ${package}_FOUND AND PROJECT_IS_TOP_LEVEL AND "$ENV{HASTINGS_INSTALL_MISSING}")
    execute_process(COMMAND sh -c ". ./common.sh && apt_install ${debian_package}"
                    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/cmake")
    find_package(${package} ${ARGN} CONFIG QUIET)
  endif()
endmacro()

macro(hastings_fetch name repository tag)
  message(NOTICE "hastings: no usable ${name} is installed, so using ${tag} of ${repository}")
  FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON ${ARGN})
  FetchContent_MakeAvailable(${name})
endmacro()

# Sets hastings_eigen_dirs, and hastings_eigen_fetched where Eigen had to be downloaded.
function(hastings_use_eigen target)
  if(NOT TARGET Eigen3::Eigen)
    # No one version request matches both 3.4 and 5, so the version is checked afterwards.
    hastings_find(Eigen3 libeigen3-dev)
  endif()
  if(TARGET Eigen3::Eigen AND NOT (Eigen3_VERSION AND Eigen3_VERSION VERSION_LESS 3.4))
    target_link_libraries(${target} INTERFACE $<BUILD_INTERFACE:Eigen3::Eigen>)
    get_target_property(dirs Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
  else()
    # Naming a folder that does not exist keeps Eigen's own tests and install rules out.
    hastings_fetch(eigen https://gitlab.com/libeigen/eigen.git 3.4.0 SOURCE_SUBDIR none)
    FetchContent_GetProperties(eigen SOURCE_DIR dirs)
    target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${dirs}>")
    set(hastings_eigen_fetched ON PARENT_SCOPE)
  endif()
  set(hastings_eigen_dirs "${dirs}" PARENT_SCOPE)
endfunction()

macro(hastings_find_catch)
  hastings_find(Catch2 catch2)
  if(NOT Catch2_FOUND)
    hastings_fetch(Catch2 https://github.com/catchorg/Catch2.git v2.13.10)
    set(Catch2_VERSION 2.13.10)
    get_target_property(catch_dirs Catch2 INTERFACE_INCLUDE_DIRECTORIES)
    target_include_directories(Catch2 SYSTEM INTERFACE ${catch_dirs})
  elseif(Catch2_VERSION VERSION_LESS 2.13)
    message(FATAL_ERROR "The tests need Catch2 2.13 or 3, but ${Catch2_DIR} has ${Catch2_VERSION}. "
                        "-DCMAKE_DISABLE_FIND_PACKAGE_Catch2=ON downloads a newer one.")
  endif()
endmacro()

macro(hastings_find_benchmark)
  hastings_find(benchmark libbenchmark-dev)
  if(NOT benchmark_FOUND)
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(BENCHMARK_ENABLE_INSTALL OFF)
    set(BENCHMARK_ENABLE_WERROR OFF)
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    hastings_fetch(benchmark https://github.com/google/benchmark.git v1.9.1)
  endif()
endmacro()
