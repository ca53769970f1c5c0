# The wheel holds the install component "python". Wheels cannot hold links, so the library goes in
# under its plain name.
install(PROGRAMS $<TARGET_FILE:bellmix> DESTINATION bellmix RENAME libbellmix.so COMPONENT python)
