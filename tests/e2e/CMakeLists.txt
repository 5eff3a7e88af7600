# Black-box tests of the real binary. Only http1_*.cpp depends on the protocol spoken.
if(NOT TARGET loopserve)
  return()
endif()

# AddressSanitizer holds on to 256 MiB of freed memory by default, which would swamp the tests of
# the daemon's memory bounds.
set(small_quarantine ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=16)

loopserve_add_test(e2e_tests LIBRARIES daemon_support PROPERTIES LABELS e2e ${small_quarantine})
add_subdirectory(privileged)
add_subdirectory(diagnosis)
add_subdirectory(sites)
