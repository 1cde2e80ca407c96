void visit_each(int count, void (*visit)(int)) {
  for (int index = 0; index < count; ++index) visit(index);
}
