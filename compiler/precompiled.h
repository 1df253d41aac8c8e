// Precompiled for the plug-in. Every file still pays for the templates in here, so only those headers belong
// that most files read.

#include <fmt/format.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <map>
#include <mutex>
#include <set>

#include "core/base/error.h"
#include "core/base/types.h"
