; Every way into and out of a function gets its hook, once.
; RUN: callcap-hook,callcap-hook
target triple = "x86_64-pc-linux-gnu"

declare void @may_throw()
declare void @free(ptr) nounwind
declare i32 @__gxx_personality_v0(...)
declare i32 @setjmp(ptr) returns_twice nounwind

; CHECK: @__callcap_text.{{.*}} = private unnamed_addr constant {{.*}}two_returns\00
; CHECK: @__callcap_descriptor.two_returns = private constant

; CHECK-LABEL: define i32 @two_returns(
; CHECK-NEXT: alloca
; CHECK-NEXT: __callcap_cursor_v3
; CHECK-NEXT: callbr {{.*}}incq
; CHECK-NOT: {{incq|_cursor_v3}}
; CHECK: call {{.*}}__callcap_return_v3
; CHECK-NOT: {{incq|_cursor_v3}}
; CHECK: call {{.*}}__callcap_return_v3
; CHECK-NOT: {{incq|_cursor_v3}}
; CHECK: call {{.*}}__callcap_enter_v3
; CHECK-NOT: __callcap_{{enter|return}}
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
; CHECK-NOT: callbr
; CHECK: __callcap_return_v3
; CHECK-NEXT: resume
define void @unwound() {
  call void @may_throw()
  ret void
}

; The cursor is loaded again after a call. A call on the way out by an exception is not noted.
; CHECK-LABEL: define void @cleans_up(
; CHECK: "movb $$1
; CHECK-NEXT: invoke void @may_throw()
; CHECK: "movb $$0
; CHECK: __callcap_cursor_v3
; CHECK: landingpad
; CHECK-NEXT: cleanup
; CHECK-NEXT: or i64 %callcap.cell, 2
; CHECK-NEXT: __callcap_resume_v3
; CHECK-NEXT: call void @free
; CHECK: resume {
define void @cleans_up(ptr %block) personality ptr @__gxx_personality_v0 {
  invoke void @may_throw() to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @free(ptr %block)
  resume { ptr, i32 } %exception
}

; CHECK-LABEL: define void @jumped_into(
; CHECK: call i32 @setjmp
; CHECK-NEXT: icmp ne i32 %result, 0
; CHECK: __callcap_resume_v3
define void @jumped_into(ptr %buffer) nounwind {
  %result = call i32 @setjmp(ptr %buffer) returns_twice
  ret void
}

; CHECK-LABEL: define i32 @must_tail(
; CHECK: __callcap_return_v3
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
