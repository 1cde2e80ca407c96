// Each thread's ThreadState, which starts with the two pointers that are not null.
//
// The runtime reaches it through a TLS descriptor and no other way. So it gets static TLS if there
// is any left, and can still be loaded if there is none.

  .section .tdata, "awT", @progbits
  .p2align 3
  .weak __callcap_cursor_v3
  .type __callcap_cursor_v3, @tls_object
  .size __callcap_cursor_v3, __SIZEOF_POINTER__
  .type callcap_thread_state, @tls_object
__callcap_cursor_v3:
callcap_thread_state:
  .dc.a callcap_dormant_cursor
  .dc.a callcap_dormant_thread
  .zero THREAD_STATE_SIZE - 2 * __SIZEOF_POINTER__
