# How the project's own programs are compiled. None of this reaches the library's users.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(hastings_warnings -Wall -Wextra -Wpedantic -Wshadow)
if(HASTINGS_WERROR)
  list(APPEND hastings_warnings -Werror)
endif()

separate_arguments(hastings_arch NATIVE_COMMAND "${HASTINGS_ARCH}")

add_library(hastings_program INTERFACE)
target_link_libraries(hastings_program INTERFACE hastings::hastings)
target_compile_options(hastings_program INTERFACE ${hastings_warnings} ${hastings_arch})
target_compile_definitions(hastings_program INTERFACE "HASTINGS_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
if(HASTINGS_REFERENCE_DIR)
  if(NOT IS_DIRECTORY "${HASTINGS_REFERENCE_DIR}")
    message(FATAL_ERROR "HASTINGS_REFERENCE_DIR is not a folder: ${HASTINGS_REFERENCE_DIR}")
  endif()
  target_compile_definitions(hastings_program
                             INTERFACE "HASTINGS_REFERENCE_DIR=\"${HASTINGS_REFERENCE_DIR}\"")
endif()

# hastings_glob(VARIABLE PATTERN...): paths relative to the calling folder, kept up to date.
function(hastings_glob variable)
  file(GLOB files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS ${ARGN})
  set(${variable} "${files}" PARENT_SCOPE)
endfunction()

# hastings_add_fast_program(TARGET FILE_NAME SOURCE...)
function(hastings_add_fast_program target file_name)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name})
  target_link_libraries(${target} PRIVATE hastings_program)
  target_compile_options(${target} PRIVATE ${HASTINGS_OPTIMISE} -DNDEBUG)
endfunction()
