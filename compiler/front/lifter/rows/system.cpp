// Waits, caches, barriers, messages, clocks and hardware registers.

#include "compiler/front/lifter/rows/rows.h"
#include "compiler/kernel_ir.h"

namespace tercel::lifter {
namespace {

using llvm::AtomicOrdering;
using namespace llvm::Intrinsic;

enum HardwareRegister : unsigned {
  mode = 1,
  hardware_id = 4,
  memory_bases = 15,
  flat_scratch_low = 20,  // on gfx942, the chiplet's id
  flat_scratch_high = 21,
  hardware_id1 = 23,
  hardware_id2 = 24,
  shader_cycles = 29,
};

constexpr unsigned interrupt_message = 1, deallocate_vgprs_message = 3, real_time_message = 0x83;

struct RegisterField {
  explicit RegisterField(uint16_t code)
      : id(code & 63), offset(code >> 6 & 31), mask(llvm::maskTrailingOnes<uint32_t>((code >> 11) + 1)) {}

  unsigned id, offset;
  uint32_t mask;
};

void get_register(Machine& machine) {
  RegisterField field(machine.instruction->immediate);
  U32 value(0);
  switch (field.id) {
  case mode: value = machine.mode; break;
  case memory_bases:
    if (machine.environment.is_inline_assembly()) machine.refuse("that register has no known value");
    value = group_aperture | private_aperture >> 16;
    break;
  case shader_cycles: value = U32(call<U64>(readcyclecounter)) & 0xfffff; break;
  // Programs read these to learn where they run, and every place is as good as the first.
  case hardware_id:
  case hardware_id1:
  case hardware_id2:
  case flat_scratch_low: break;
  default: machine.refuse("that register has no known value");
  }
  machine.write(machine.operand(0), (value >> field.offset & field.mask).value);
}

void set_mode(Machine& machine, uint32_t bits, unsigned offset, uint32_t mask) {
  machine.mode = (machine.mode & ~(mask << offset)) | (bits & mask) << offset;
  if (machine.mode & ~float_mode_bits) machine.refuse("that mode has no known meaning");
}

void set_register(Machine& machine) {
  RegisterField field(machine.instruction->immediate);
  if (field.id == flat_scratch_low || field.id == flat_scratch_high) return;
  if (field.id != mode) return machine.refuse("that register cannot be set");
  auto* bits = llvm::dyn_cast<llvm::ConstantInt>(machine.read(machine.operand(1)));
  if (!bits) return machine.refuse("the mode is not a constant");
  set_mode(machine, bits->getZExtValue(), field.offset, field.mask);
}

void send_message(Machine& machine) {
  unsigned message = machine.instruction->immediate;
  if (message == interrupt_message)
    machine.CreateIntrinsic(amdgcn_s_sendmsg, {}, {machine.getInt32(message), machine.get(m0)});
  else if (message != deallocate_vgprs_message || !machine.environment.features.can_deallocate_vgprs)
    machine.refuse("that message has no known meaning");
}

void wait_for_grid(Machine& machine) {
  machine.ignore_modifiers();
  llvm::Value* others = machine.read(machine.operand(0));
  machine.branch(machine.active(), [&]() -> llvm::Value* {
    machine.CreateIntrinsic(amdgcn_ds_gws_barrier, {}, {others, machine.getInt32(0)});
    return nullptr;
  });
}

void tell_checker_of_lanes(Machine& machine) {
  llvm::FunctionCallee marker = machine.GetInsertBlock()->getModule()->getOrInsertFunction(
      barrier_lanes_function, machine.getVoidTy(), machine.getInt1Ty());
  machine.CreateCall(marker, machine.active())->setConvergent();
}

Handler fence(AtomicOrdering order, const char* scope) {
  return [=](Machine& machine) {
    machine.ignore_modifiers();
    machine.CreateFence(order, machine.getContext().getOrInsertSyncScopeID(scope));
  };
}

Handler clock(ID counter) {
  return [=](Machine& machine) { machine.write(machine.operand(0), call<U64>(counter).value); };
}

}  // namespace

void add_system_rows(Table& table) {
  Handler in_order = fence(AtomicOrdering::AcquireRelease, "singlethread");
  // To wait for its stores is how a wave releases them.
  Handler release = fence(AtomicOrdering::Release, "");
  Handler wait_for_stores = [=](Machine& machine) {
    in_order(machine);
    release(machine);
  };
  Handler wait_for_counts = [=](Machine& machine) {
    constexpr unsigned vmcnt_bits = 0xc00f;
    in_order(machine);
    if (machine.environment.features.counts_stores_with_loads &&
        !(machine.instruction->immediate & vmcnt_bits))
      release(machine);
  };
  Handler barrier = [=](Machine& machine) {
    in_order(machine);
    machine.CreateIntrinsic(amdgcn_s_barrier, {});
    in_order(machine);
  };
  table.add({
      {"s_nop v_nop s_clause s_delay_alu s_inst_prefetch s_set_inst_prefetch_distance s_setprio "
       "s_waitcnt_depctr s_wait_alu "
       "s_wakeup s_icache_inv s_dcache_inv s_dcache_wb s_incperflevel s_decperflevel",
       [](Machine& machine) { machine.ignore_modifiers(); }},
      // What was read before a wait may have changed after it.
      {"s_waitcnt", wait_for_counts},
      {"s_waitcnt_vscnt s_wait_storecnt s_wait_storecnt_dscnt", wait_for_stores},
      {"s_waitcnt_vmcnt s_waitcnt_lgkmcnt s_waitcnt_expcnt s_wait_loadcnt s_wait_dscnt s_wait_kmcnt "
       "s_wait_loadcnt_dscnt s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt",
       in_order},
      {"buffer_gl0_inv", in_order},
      {"buffer_gl1_inv buffer_wbinvl1 buffer_wbinvl1_vol buffer_invl2 buffer_wbl2 buffer_inv s_gl1_inv "
       "global_inv global_wb global_wbinv",
       fence(AtomicOrdering::SequentiallyConsistent, "agent")},
      // A wave arrives only as it waits, which is later than it may but never too early.
      {"s_barrier_signal", in_order},
      {"s_barrier_wait", barrier},
      {"s_barrier",
       [=](Machine& machine) {
         if (machine.environment.locate) tell_checker_of_lanes(machine);
         barrier(machine);
       }},
      // The barrier's word starts as zero, and each arrival brings the count.
      {"ds_gws_init", [](Machine& machine) { machine.ignore_modifiers(); }},
      {"ds_gws_barrier", wait_for_grid},
      {"s_sleep",
       [](Machine& machine) { machine.CreateIntrinsic(amdgcn_s_sleep, {}, {machine.getInt32(0)}); }},
      {"s_sendmsg", send_message},
      {"s_getreg_b32", get_register, {.reads_hardware_register = true}},
      {"s_setreg_b32 s_setreg_imm32_b32", set_register},
      {"s_round_mode", [](Machine& machine) { set_mode(machine, machine.instruction->immediate, 0, 15); }},
      {"s_denorm_mode", [](Machine& machine) { set_mode(machine, machine.instruction->immediate, 4, 15); }},
      {"s_memtime", clock(amdgcn_s_memtime)},
      {"s_memrealtime", clock(amdgcn_s_memrealtime)},
      {"s_sendmsg_rtn_b64",
       [](Machine& machine) {
         if ((machine.instruction->immediate & 255) != real_time_message)
           machine.refuse("that message has no known meaning");
         clock(amdgcn_s_memrealtime)(machine);
       }},
      {"s_getpc_b64",
       [](Machine& machine) {
         if (machine.environment.is_inline_assembly()) return machine.refuse("it has no address");
         machine.write(machine.operand(0), machine.address_of(machine.address + 4));
       },
       {.role = Role::get_address}},
  });
}

}  // namespace tercel::lifter
