# Installs the libraries, then builds and runs the project in this folder against them.
file(REMOVE_RECURSE ${SCRATCH})
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND ${CMAKE_COMMAND} --install ${BUILT} --component libraries --prefix ${SCRATCH}/prefix)
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${SCRATCH}/build -G ${GENERATOR}
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${SCRATCH}/prefix -DBoost_DIR=${Boost_DIR})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND} --build ${SCRATCH}/build)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${SCRATCH}/build/consumer OUTPUT_VARIABLE scrape)
if(NOT scrape MATCHES "myapp_loop_handler_calls_total{handler=\"hello\"} 1")
  message(FATAL_ERROR "the consumer's scrape lacks its callback:\n${scrape}")
endif()
