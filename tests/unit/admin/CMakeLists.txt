if(TARGET loopserve_admin)
  loopserve_add_test(admin_tests LIBRARIES loopserve_admin test_support)
endif()
