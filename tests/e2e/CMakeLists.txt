# Black-box tests of the real binary. Only http1_*, http2_* and tls_* depend on the protocol.
if(NOT TARGET loopserve)
  return()
endif()

# AddressSanitizer holds on to 256 MiB of freed memory by default, which would swamp the tests of
# the daemon's memory bounds.
set(small_quarantine ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=16)

loopserve_add_test(e2e_tests LIBRARIES daemon_support PROPERTIES LABELS e2e ${small_quarantine})
target_compile_definitions(e2e_tests PRIVATE CLOCK_SHIFT_LIBRARY="$<TARGET_FILE:clock_shift>")
add_dependencies(e2e_tests clock_shift)

# The same tests again, with the client speaking another protocol.
function(loopserve_repeat_tests program protocol label)
  list(JOIN ARGN ":" filter)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST TEST_PREFIX "${protocol}/"
    TEST_FILTER "${filter}" PROPERTIES TIMEOUT 120 LABELS ${label} ${small_quarantine}
    ENVIRONMENT_MODIFICATION TEST_PROTOCOL=set:${protocol})
endfunction()

# Left out, from the `-` on, are the slow ones, and downloads of recent files: here all are copied.
set(any_protocol
  files.* folders.* confinement.* *byte_ranges.* extreme_ranges.* *validators.* *downloads.*
  limits.* draining.* access_log.* freshness.a_change_to_* monitoring.requests_* monitoring.a_slow_*
  -files.of_five_* files.of_a_real_* *validators.notice_* *downloads.*/0 *downloads.by_slow_*
  draining.serves_* access_log.that_nobody_* access_log.carries_on_*)
loopserve_repeat_tests(e2e_tests tls e2e ${any_protocol})
loopserve_repeat_tests(e2e_tests h2 e2e ${any_protocol})

add_subdirectory(privileged)
add_subdirectory(diagnosis)
add_subdirectory(sites)
