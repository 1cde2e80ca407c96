; On i386 a count takes two instructions, and thunks are called through data.
; RUN: callcap-hook
target datalayout = "e-p:32:32-n8:16:32-S128"
target triple = "i386-pc-linux-gnu"

; CHECK: @__callcap_cursor_v3 = external thread_local(initialexec) global i32

; CHECK-LABEL: define void @leaf(
; CHECK: callbr {{.*}}addl {{.*}}adcl
; CHECK: load volatile i32, ptr @__callcap_return_v3_pointer
; CHECK: load volatile i32, ptr @__callcap_enter_v3_pointer
define void @leaf() nounwind {
  ret void
}
