# The tests of what must compile and what must not.

list(TRANSFORM hastings_eigen_dirs PREPEND -isystem OUTPUT_VARIABLE eigen_flags)
separate_arguments(user_flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
set(check_syntax "${CMAKE_CXX_COMPILER}" ${user_flags} -std=c++20 -fsyntax-only ${eigen_flags}
                 "-I${PROJECT_SOURCE_DIR}/include" "-I${PROJECT_SOURCE_DIR}/tests")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")

function(add_failure_test name expected)
  add_test(NAME ${name}
           COMMAND "${CMAKE_COMMAND}" "-DEXPECTED=${expected}" "-DCOMMAND=${check_syntax};${ARGN}"
                   -P "${PROJECT_SOURCE_DIR}/cmake/expect_failure.cmake")
endfunction()

file(GLOB_RECURSE headers RELATIVE "${PROJECT_SOURCE_DIR}/include/hastings" CONFIGURE_DEPENDS
     "${PROJECT_SOURCE_DIR}/include/hastings/*.hpp")
list(REMOVE_ITEM headers mpi.hpp)  # the MPI test includes it first
set(alone "")
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT "${generated}/${header}.cpp" CONTENT "#include <hastings/${header}>\n")
  list(APPEND alone "${generated}/${header}.cpp")
endforeach()
# A header that another includes first is compiled alone there.
foreach(header IN LISTS headers)
  file(STRINGS "${PROJECT_SOURCE_DIR}/include/hastings/${header}" first REGEX "^#include \"hastings/"
       LIMIT_COUNT 1)
  if(first MATCHES "hastings/(.*)\"")
    list(REMOVE_ITEM alone "${generated}/${CMAKE_MATCH_1}.cpp")
  endif()
endforeach()

# Most headers are in many of these sources, so this also shows that they link.
file(CONFIGURE OUTPUT "${generated}/main.cpp" CONTENT "int main() {}\n")
add_executable(each_header "${generated}/main.cpp" ${alone})
target_link_libraries(each_header PRIVATE hastings::hastings)
target_compile_options(each_header PRIVATE ${hastings_warnings})
target_precompile_headers(each_header PRIVATE <Eigen/Core>)
add_test(NAME building/each_header COMMAND each_header)

add_failure_test(building/fast_math "remove -ffast-math" -ffast-math "${generated}/math/lanes.hpp.cpp")

hastings_glob(macros building/macros.cpp)
if(macros)
  add_test(NAME building/macros
           COMMAND ${check_syntax} ${hastings_warnings} "${CMAKE_CURRENT_SOURCE_DIR}/${macros}")
endif()

hastings_glob(sources must_not_compile/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE name)
  set(path "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  add_test(NAME ${name}/0 COMMAND ${check_syntax} -DCASE=0 "${path}")
  file(STRINGS "${path}" cases REGEX "^#(el)?if CASE == [1-9]")
  foreach(case IN LISTS cases)
    if(NOT case MATCHES "== ([0-9]+) +// expect: (.+)$")
      message(FATAL_ERROR "${source}: no '// expect: TEXT' follows '${case}'")
    endif()
    add_failure_test(${name}/${CMAKE_MATCH_1} "${CMAKE_MATCH_2}" -DCASE=${CMAKE_MATCH_1} "${path}")
  endforeach()
endforeach()

list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_flags)
file(GLOB pages RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS
     "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  add_test(NAME docs/${name}
           COMMAND "${CMAKE_COMMAND}" "-DPAGE=${PROJECT_SOURCE_DIR}/${page}"
                   "-DSOURCE=${generated}/docs/${name}.cpp" "-DHAS_MPI=${HASTINGS_MPI}"
                   "-DCOMMAND=${check_syntax};${mpi_flags}"
                   -P "${PROJECT_SOURCE_DIR}/cmake/compile_page.cmake")
endforeach()
