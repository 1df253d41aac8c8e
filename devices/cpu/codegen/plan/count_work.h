// Counts a kernel's work for its score.
#pragma once

#include "devices/cpu/codegen/plan/survey.h"
#include "devices/cpu/codegen/plan/work.h"

namespace tercel::cpu {

Work count_work(const Survey& survey);

}  // namespace tercel::cpu
