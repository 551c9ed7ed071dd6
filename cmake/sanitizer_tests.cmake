# Test programs that run under sanitizers.

# Older sanitizer runtimes crash at random under the wider address randomisation of new kernels.
execute_process(COMMAND setarch ${CMAKE_HOST_SYSTEM_PROCESSOR} -R true
                RESULT_VARIABLE setarch_failed OUTPUT_QUIET ERROR_QUIET)
if(NOT setarch_failed)
  set(launcher setarch ${CMAKE_HOST_SYSTEM_PROCESSOR} -R)
endif()

# Where not even an empty program runs under the sanitizer, ctest lists the test as not run.
function(add_sanitizer_program name sanitizers)
  set(probe "${CMAKE_CURRENT_BINARY_DIR}/${name}_probe")
  if(NOT HASTINGS_HAS_${name})
    file(WRITE "${probe}.cpp" "int main() {}\n")
    try_compile(built "${probe}_build" "${probe}.cpp" COMPILE_DEFINITIONS -fsanitize=${sanitizers}
                LINK_OPTIONS -fsanitize=${sanitizers} COPY_FILE "${probe}")
    execute_process(COMMAND ${launcher} "${probe}" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT built OR failed)
      message(WARNING "-fsanitize=${sanitizers} does not work here, so its tests are not run.")
      add_test(NAME ${name}/unavailable COMMAND "${probe}")
      set_tests_properties(${name}/unavailable PROPERTIES DISABLED ON)
      return()
    endif()
    set(HASTINGS_HAS_${name} ON CACHE INTERNAL "")
  endif()
  # glibc can't measure a heap that a sanitizer has taken over.
  add_test_program(${name} SOURCES ${ARGN} LAUNCHER ${launcher} EXCEPT "~[heap]"
                   FLAGS -O1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
endfunction()
