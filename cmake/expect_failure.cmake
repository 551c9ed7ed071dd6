# Passes if the compiler call COMMAND fails with a short message that holds the text EXPECTED.
cmake_minimum_required(VERSION 3.21)
set(most_lines 50)

set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMMAND} RESULT_VARIABLE failed OUTPUT_VARIABLE text ERROR_VARIABLE text)
message(NOTICE "${text}")
string(FIND "${text}" "${EXPECTED}" position)
string(REGEX REPLACE "[^\n]" "" newlines "${text}")
string(LENGTH "${newlines}" lines)

if(NOT failed)
  message(FATAL_ERROR "It compiled, but should have failed with: ${EXPECTED}")
elseif(position EQUAL -1)
  message(FATAL_ERROR "The compiler's message lacks: ${EXPECTED}")
elseif(lines GREATER most_lines)
  message(FATAL_ERROR "The compiler's message has ${lines} lines, over the limit of ${most_lines}.")
endif()
