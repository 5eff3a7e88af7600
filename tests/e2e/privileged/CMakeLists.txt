# These mount volumes, make cgroups and trace the daemon, so they need root.
loopserve_add_test(privileged_tests
  LIBRARIES daemon_support PROPERTIES LABELS privileged ${small_quarantine})
