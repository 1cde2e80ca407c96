// Names and comments that would be markup, formulas or control codes if they were not kept as text.
#include "prelude.h"

void odd(void) __asm__("</script>;x y|*");
LEAF(odd)

int main(void) {
  NameProfile("<img src=x onerror=alert(1)>", PROFILE_GLOBALLEVEL, PROFILE_CURRENTID);
  NameProfile("=cmd|'\";", PROFILE_THREADLEVEL, PROFILE_CURRENTID);
  CommentMarkProfile(1, "</script><script>alert(1)</script><!-- \"\t\n\033[31m\xff");
  odd();
}
