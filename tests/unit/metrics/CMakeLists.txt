loopserve_add_test(metrics_tests LIBRARIES loopserve::metrics test_support)
