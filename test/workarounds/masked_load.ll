; instcombine makes the select a second load, after the store.
define <4 x i32> @old_value(ptr %p, <4 x i1> %mask, <4 x i32> %other) {
  %old = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %p, <4 x i1> %mask, <4 x i32> poison)
  store <4 x i32> zeroinitializer, ptr %p
  %result = select <4 x i1> %mask, <4 x i32> %old, <4 x i32> %other
  ret <4 x i32> %result
}
