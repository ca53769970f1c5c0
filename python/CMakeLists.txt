# The wheel holds the install component "python". Wheels cannot hold links, so the library goes in
# under its plain name.
install(PROGRAMS $<TARGET_FILE:bellmix> DESTINATION bellmix RENAME libbellmix.so COMPONENT python)

# The command lies beside the GPU modules, which it loads too. A script on PATH starts it.
if(TARGET bellmix_command)
  set_target_properties(bellmix_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS bellmix_command DESTINATION bellmix COMPONENT python)
  install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME bellmix COMPONENT python)
  install(FILES ${PROJECT_BINARY_DIR}/bellmix.1 DESTINATION ${SKBUILD_DATA_DIR}/share/man/man1
    OPTIONAL COMPONENT python)
endif()
