loopserve_add_test(sites_tests LIBRARIES daemon_support PROPERTIES LABELS e2e ${small_quarantine})
