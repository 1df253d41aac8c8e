#include "core/queue/signal.h"

namespace tercel {

Notifier& Signal::any_changed() { return immortal<Notifier>(); }

}  // namespace tercel
