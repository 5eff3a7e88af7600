loopserve_add_test(config_test LIBRARIES loopserve_config)
target_compile_definitions(config_test PRIVATE SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")
