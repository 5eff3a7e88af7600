# Black-box tests of the real binary. Only http1_*.cpp depends on the protocol spoken.
if(NOT TARGET loopserve)
  return()
endif()

loopserve_add_test(e2e_tests LIBRARIES daemon_support PROPERTIES LABELS e2e)
add_subdirectory(privileged)
