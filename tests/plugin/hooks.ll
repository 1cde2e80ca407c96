; Every way into and out of a function gets its hook, once.
; RUN: callcap-hook,callcap-hook
target triple = "x86_64-pc-linux-gnu"

declare void @may_throw()
declare i32 @setjmp(ptr) returns_twice nounwind

; CHECK: @__callcap_descriptor.two_returns = private constant {{.*}}two_returns\00

; CHECK-LABEL: define i32 @two_returns(
; CHECK-NEXT: alloca
; CHECK: callbr {{.*}}__callcap_thread_v1{{.*}}incq
; CHECK-NOT: incq
; CHECK-COUNT-2: callbr {{.*}}cmpq
; CHECK: call {{.*}}__callcap_enter_v1
; CHECK-COUNT-2: call {{.*}}__callcap_exit_v1
; CHECK-NOT: __callcap_e
define i32 @two_returns(i1 %which) nounwind {
  %slot = alloca i32
  br i1 %which, label %first, label %second
first:
  ret i32 1
second:
  ret i32 2
}

; CHECK-LABEL: define void @unwound(
; CHECK: invoke void @may_throw()
; CHECK: landingpad
; CHECK-NEXT: cleanup
; CHECK-NEXT: callbr {{.*}}cmpq
; CHECK: resume
define void @unwound() {
  call void @may_throw()
  ret void
}

; CHECK-LABEL: define void @jumped_into(
; CHECK: call i32 @setjmp
; CHECK-NEXT: __callcap_resume_v1
define void @jumped_into(ptr %buffer) nounwind {
  %result = call i32 @setjmp(ptr %buffer) returns_twice
  ret void
}

; CHECK-LABEL: define i32 @must_tail(
; CHECK: callbr {{.*}}cmpq
; CHECK: musttail call i32 @two_returns
; CHECK-NEXT: ret i32
define i32 @must_tail(i1 %which) nounwind {
  %result = musttail call i32 @two_returns(i1 %which)
  ret i32 %result
}

; CHECK-LABEL: define void @bare(
; CHECK-NEXT: call void asm sideeffect "ret"
; CHECK-NEXT: unreachable
define void @bare() naked {
  call void asm sideeffect "ret", ""()
  unreachable
}
