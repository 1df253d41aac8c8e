// Stands where AMD's HSA library would, in a program's DT_RPATH.
extern "C" int hsa_status_string(int, const char** text) {
  *text = "impostor";
  return 0;
}
