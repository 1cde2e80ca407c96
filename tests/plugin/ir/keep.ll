; The auto rule keeps a program's outline from being inlined, and nothing else.
; RUN: callcap-select
target triple = "x86_64-pc-linux-gnu"

declare void @outside()

; CHECK: define internal void @called_once() [[ON_TRIAL:#[0-9]+]] {
define internal void @called_once() {
  call void @outside()
  ret void
}

; CHECK: define internal void @loops(i1 %again) [[KEPT:#[0-9]+]] {
define internal void @loops(i1 %again) {
  br label %loop
loop:
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK: define internal void @called_twice() {
define internal void @called_twice() {
  call void @outside()
  ret void
}

; CHECK: define internal void @straight() {
define internal void @straight() {
  ret void
}

; CHECK: define linkonce_odr void @in_a_header() {
define linkonce_odr void @in_a_header() {
  call void @outside()
  ret void
}

; CHECK: define internal void @_ZL8templateIiEvv() {
define internal void @_ZL8templateIiEvv() {
  call void @outside()
  ret void
}

; CHECK: define internal void @forced() [[FORCED:#[0-9]+]] {
define internal void @forced() alwaysinline {
  call void @outside()
  ret void
}

define void @caller() {
  call void @called_once()
  call void @loops(i1 false)
  call void @called_twice()
  call void @called_twice()
  call void @straight()
  call void @in_a_header()
  call void @_ZL8templateIiEvv()
  call void @forced()
  ret void
}

; CHECK: attributes [[ON_TRIAL]] = { noinline "callcap-kept" "callcap-kept-on-trial" }
; CHECK: attributes [[KEPT]] = { noinline "callcap-kept" }
; CHECK: attributes [[FORCED]] = { alwaysinline }
