# Fails if PROGRAM would call NVIDIA's own libraries, which know nothing of the emulated device.
execute_process(COMMAND ${NM} --undefined-only ${PROGRAM} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " (_*cuda|cublas|nccl)[A-Z][A-Za-z0-9_]*" missing "${symbols}")
if(missing)
  file(REMOVE ${PROGRAM})
  message(FATAL_ERROR "The emulator lacks these calls. Add them to tests/emulator:" ${missing})
endif()
