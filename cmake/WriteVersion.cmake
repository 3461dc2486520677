# Run at every build, with SOURCE_DIR, VERSION and OUTPUT set. The output is touched only when the
# commit has changed.
set(commit "$Format:%h$")  # git archive fills this in
if(EXISTS ${SOURCE_DIR}/.git)
  execute_process(COMMAND git -C ${SOURCE_DIR} describe --always --dirty --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]+(-dirty)?$")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "src/version.h"

std::string multibeam::program_version() { return "@VERSION@ (commit @commit@)"; }
]])
