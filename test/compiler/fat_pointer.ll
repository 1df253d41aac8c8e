; A load through a pointer into a buffer, as MLIR makes them. The second word lies past the end and reads as 0.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
  store volatile i32 42, ptr addrspace(1) %out
  %buffer = call ptr addrspace(7) @llvm.amdgcn.make.buffer.rsrc(ptr addrspace(1) %out, i16 0, i64 4, i32 u0x31014000)
  %first = load volatile i32, ptr addrspace(7) %buffer
  %next = getelementptr i32, ptr addrspace(7) %buffer, i32 1
  %second = load volatile i32, ptr addrspace(7) %next
  %sum = add i32 %first, %second
  %answer = mul i32 %sum, 2
  store i32 %answer, ptr addrspace(1) %out
  ret void
}
