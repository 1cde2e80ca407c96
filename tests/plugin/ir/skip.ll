; no_instrument_function and ifunc resolvers get no hooks, and Clang's own hook is withdrawn.
; RUN: callcap-select,callcap-hook
target triple = "x86_64-pc-linux-gnu"

@picked = ifunc void (), ptr @resolver

; CHECK-LABEL: define void @opted_out(
; CHECK-NEXT: ret void
define void @opted_out() {
  ret void
}

; CHECK-LABEL: define ptr @resolver(
; CHECK-NEXT: call void @helper()
; CHECK-NEXT: ret ptr
define ptr @resolver() #0 {
  call void @helper()
  ret ptr @ordinary
}

; CHECK-LABEL: define void @helper(
; CHECK-NEXT: ret void
define void @helper() #0 {
  ret void
}

; CHECK-LABEL: define void @ordinary(
; CHECK: __callcap_enter_v3
define void @ordinary() #0 {
  ret void
}

; CHECK-NOT: __cyg_profile
attributes #0 = { nounwind "instrument-function-entry-inlined"="__cyg_profile_func_enter_bare" }
