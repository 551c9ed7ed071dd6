# A user's project. It fetches hastings where REPOSITORY is set, and otherwise finds it installed.
cmake_minimum_required(VERSION 3.21...3.31)
project(user LANGUAGES CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(hastings GIT_REPOSITORY "${REPOSITORY}" GIT_TAG snapshot)
  FetchContent_MakeAvailable(hastings)
  get_directory_property(targets DIRECTORY "${hastings_SOURCE_DIR}" BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY "${hastings_SOURCE_DIR}" SUBDIRECTORIES)
  if(NOT targets STREQUAL "hastings" OR folders)
    message(FATAL_ERROR "hastings added more than its library: ${targets} ${folders}")
  endif()
else()
  find_package(hastings 0.1 REQUIRED)
  find_package(hastings REQUIRED) # A second call must do no harm.
endif()

foreach(kind IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS)
  get_target_property(flags hastings::hastings INTERFACE_${kind})
  if(flags)
    message(FATAL_ERROR "hastings::hastings imposes ${flags}")
  endif()
endforeach()

add_executable(user main.cpp)
target_link_libraries(user PRIVATE hastings::hastings)
