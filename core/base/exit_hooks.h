// Lets work in flight finish at exit, while the compiler still stands.
#pragma once

namespace tercel {

// The hook runs among the handlers of atexit(), and perhaps more than once.
void at_exit(void (*hook)());

// Makes the hooks run before the destructors of all static objects that exist now. LLVM makes its own as it
// goes.
void renew_exit_hooks();

}  // namespace tercel
