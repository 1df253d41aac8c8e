// Starts a wave as its descriptor says, and lifts the kernel and the functions that it calls.

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/TargetParser/TargetParser.h>

#include "compiler/lifter/lifter.h"
#include "compiler/lifter/routine.h"
#include "compiler/passes/passes.h"

namespace tercel::lifter {
namespace {

using llvm::BasicBlock, llvm::CallInst, llvm::Function, llvm::StringRef, llvm::Value;
using namespace llvm::Intrinsic;

// What compilers allow for a stack whose size they cannot know.
constexpr uint32_t dynamic_stack_bytes = 16 << 10;

constexpr unsigned max_copied_instructions = 300;

uint32_t field(uint32_t word, unsigned offset, unsigned width = 1) {
  return word >> offset & ((1U << width) - 1);
}

class WaveStart {
 public:
  WaveStart(Machine& machine, const KernelDescriptor& descriptor)
      : machine_(machine), descriptor_(descriptor) {}

  void set_scalars() {
    auto wants = [&](unsigned bit) { return field(descriptor_.properties, bit); };
    // The descriptor of private memory: no base, no limit, and the bit that makes each lane's part its own.
    if (wants(0)) push({0, 1U << 31, UINT32_MAX, 1U << 23});
    if (wants(1)) push_pointer(amdgcn_dispatch_ptr);
    if (wants(2)) push({0, 0});  // the queue
    if (wants(3)) push_pointer(amdgcn_kernarg_segment_ptr);
    if (wants(4)) push({0, 0});  // the dispatch's id
    if (wants(5)) push({0, 0});  // the base of flat scratch
    if (wants(6)) push({descriptor_.segment_sizes[1]});

    // The wave's offset in private memory follows the group's ids, and is 0.
    next_ = field(descriptor_.resources2, 1, 5);
    for (auto [bit, id] :
         {std::pair{7, amdgcn_workgroup_id_x}, {8, amdgcn_workgroup_id_y}, {9, amdgcn_workgroup_id_z}})
      if (field(descriptor_.resources2, bit)) machine_.set(next_++, machine_.CreateIntrinsic(id, {}));
  }

  void set_item_ids(bool packed) {
    constexpr ID ids[] = {amdgcn_workitem_id_x, amdgcn_workitem_id_y, amdgcn_workitem_id_z};
    Value* all = machine_.getInt32(0);
    for (unsigned d = 0; d <= std::min(field(descriptor_.resources2, 11, 2), 2U); ++d) {
      Value* id = machine_.CreateIntrinsic(ids[d], {});
      all = machine_.CreateOr(machine_.CreateShl(id, 10 * d), all);
      machine_.set(first_vgpr + (packed ? 0 : d), packed ? all : id);
    }
  }

 private:
  void push(std::initializer_list<uint32_t> words) {
    for (uint32_t word : words) machine_.set(next_++, machine_.getInt32(word));
  }

  void push_pointer(ID id) {
    machine_.write({.kind = Operand::registers, .first = std::exchange(next_, next_ + 2), .count = 2},
                   machine_.CreatePtrToInt(machine_.CreateIntrinsic(id, {}), machine_.getInt64Ty()));
  }

  Machine& machine_;
  const KernelDescriptor& descriptor_;
  unsigned next_ = 0;
};

class Lifter {
 public:
  Lifter(llvm::Module& module, const Image& image, StringRef processor, const Environment& environment)
      : module_(module),
        image_(image),
        environment_(environment),
        decoder_(image, processor, environment.wave_size) {}

  Status lift(Function& kernel, uint64_t entry, llvm::function_ref<void(Machine&)> start) {
    Machine machine(kernel, environment_);
    start(machine);
    machine.commit();
    TRY(lift_routine(machine, TRY(decoder_.follow(entry)), entry));
    TRY(resolve_calls(kernel));
    while (!pending_.empty()) {
      auto [address, function] = pending_.pop_back_val();
      Machine callee(*function, environment_);
      receive_arguments(callee, *function);
      TRY(lift_routine(callee, TRY(decoder_.follow(address)), address));
      TRY(resolve_calls(*function));
    }
    // The compiler has already weighed inlining these, and copies of them would take long to compile.
    for (auto [address, function] : routines_)
      if (!function->hasOneUse() && function->getInstructionCount() > max_copied_instructions)
        function->addFnAttr(llvm::Attribute::Cold);
    return {};
  }

 private:
  Function* routine_at(uint64_t address) {
    Function*& function = routines_[address];
    if (function) return function;
    function = declare_routine(module_, address);
    pending_.emplace_back(address, function);
    return function;
  }

  // Most targets turn out to be constants. The others may be any function.
  Status resolve_calls(Function& caller) {
    auto unresolved = [&] {
      return llvm::to_vector(llvm::make_filter_range(
          all<CallInst>(caller), [](CallInst* it) { return calls(*it, unresolved_call); }));
    };
    if (unresolved().empty()) return {};
    run_passes(caller, "adce,early-cse,instcombine<no-verify-fixpoint>,simplifycfg");
    for (CallInst* call : unresolved()) {
      auto arguments = llvm::to_vector_of<Value*>(call->args());
      Function* callee = nullptr;
      if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(arguments.front())) {
        callee = routine_at(known->getZExtValue());
        arguments.erase(arguments.begin());
      } else {
        callee = dispatcher(*call);
      }
      replace(*call, llvm::IRBuilder<>(call).CreateCall(callee, arguments));
    }
    return {};
  }

  // One switch over all the functions, which every indirect call shares. It takes what such a call does.
  Function* dispatcher(const CallInst& model) {
    if (dispatcher_) return dispatcher_;
    auto types = llvm::map_to_vector(model.args(), [](Value* argument) { return argument->getType(); });
    dispatcher_ = Function::Create(llvm::FunctionType::get(model.getType(), types, false),
                                   Function::InternalLinkage, "indirect_call", module_);
    dispatcher_->setConvergent();
    dispatcher_->addFnAttr(llvm::Attribute::Cold);
    dispatcher_->addParamAttr(0, llvm::Attribute::InReg);

    std::vector<std::pair<uint64_t, Function*>> targets;
    for (uint64_t address : image_.functions) {
      Function* target = targets.emplace_back(address, routine_at(address)).second;
      target->addFnAttr(llvm::Attribute::Cold);
      for (llvm::Argument& parameter : target->args())
        if (parameter.hasInRegAttr())
          dispatcher_->addParamAttr(parameter.getArgNo() + 1, llvm::Attribute::InReg);
    }
    llvm::IRBuilder<> builder(BasicBlock::Create(module_.getContext(), "", dispatcher_));
    auto arguments = llvm::to_vector_of<Value*>(llvm::make_pointer_range(dispatcher_->args()));
    CallInst* call = builder.CreateCall(model.getFunctionType(), model.getCalledOperand(), arguments);
    builder.CreateRet(call);
    call_one_of(*call, arguments.front(), targets, llvm::ArrayRef(arguments).drop_front());
    return dispatcher_;
  }

  llvm::Module& module_;
  const Image& image_;
  const Environment& environment_;
  Decoder decoder_;
  Function* dispatcher_ = nullptr;
  std::map<uint64_t, Function*> routines_;
  llvm::SmallVector<std::pair<uint64_t, Function*>> pending_;
};

// One variable that covers the whole image.
llvm::GlobalVariable* declare_image(llvm::Module& module) {
  auto* image =
      new llvm::GlobalVariable(module, llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0),
                               false, llvm::GlobalValue::ExternalLinkage, nullptr, "image", nullptr,
                               llvm::GlobalValue::NotThreadLocal, global_as);
  image->addAttribute(image_offset_attribute, "0");
  return image;
}

}  // namespace

Result<KernelIr> lift_kernel(Context& context, const CodeObject& object, std::string_view name) {
  auto found = std::ranges::find(object.info.kernels, name, &KernelInfo::name);
  if (found == object.info.kernels.end()) return fail(Errc::not_found, "the code object has no such kernel");
  const KernelInfo& info = *found;
  size_t index = found - object.info.kernels.begin();
  Image image = TRY(Image::read(object));
  auto descriptor = KernelDescriptor::read(object.descriptors[index]);

  StringRef processor = StringRef(object.info.target).split(':').first;
  llvm::AMDGPU::IsaVersion version = llvm::AMDGPU::getIsaVersion(processor);
  if (version.Major < 9 || version.Major > 11)
    return fail(Errc::not_supported, "{} code cannot be lifted", processor.str());
  if (field(descriptor.resources1, 12, 4))
    return fail(Errc::not_supported, "it does not round to the nearest value");
  if (field(descriptor.resources2, 10))
    return fail(Errc::not_supported, "it asks for the group information register");

  KernelIr result{.module = std::make_unique<llvm::Module>("lifted", context),
                  .info = info,
                  .code_object_version = object.info.code_object_version,
                  .whole_waves = true};
  llvm::Module& module = *result.module;
  module.setTargetTriple(llvm::Triple("amdgcn-amd-amdhsa"));
  module.setDataLayout(module.getTargetTriple().computeDataLayout());
  result.kernel = Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), false),
                                   Function::ExternalLinkage, name, module);
  result.kernel->setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
  result.kernel->setConvergent();

  Environment environment{.generation = version.Major,
                          .wave_size = info.wave_size,
                          .vector_registers = std::clamp(info.vector_registers, 32U, 256U),
                          .float_mode = field(descriptor.resources1, 12, 8),
                          .image = declare_image(module)};
  bool packed_ids =
      version.Major >= 11 || processor == "gfx90a" || (version.Major == 9 && version.Minor >= 4);
  uint32_t private_bytes = info.private_bytes + (info.dynamic_stack ? dynamic_stack_bytes : 0);
  TRY(Lifter(module, image, processor, environment)
          .lift(*result.kernel, image.descriptors[index] + descriptor.entry_offset, [&](Machine& machine) {
            if (private_bytes)
              machine.scratch = machine.Insert(
                  new llvm::AllocaInst(llvm::ArrayType::get(machine.getInt8Ty(), private_bytes), private_as,
                                       nullptr, llvm::Align(16)));
            WaveStart start(machine, descriptor);
            start.set_scalars();
            start.set_item_ids(packed_ids);
            machine.write_mask(
                machine.mask_register(exec),
                machine.CreateCall(declare_query(module, has_item_function, machine.getInt1Ty())));
          }));
  return result;
}

}  // namespace tercel::lifter
