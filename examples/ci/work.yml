# A job for GitHub Actions. Copy it to .github/workflows, and compare-work to ci/.
# The image needs Clang, CMake, git, gh and an installed callcap; name yours below.
# A variable would not do, since a pull request from a fork gets none.
name: work
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  compare:
    runs-on: ubuntu-latest
    container: your-image-with-callcap
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          fetch-depth: 2 # The merge commit, and the base that is its first parent.
      - run: git config --global --add safe.directory '*' && ci/compare-work HEAD^ comment.md
      - if: always() && hashFiles('comment.md') != ''
        run: cat comment.md >> "$GITHUB_STEP_SUMMARY"
      # A pull request from a fork may not comment, so it gets only the summary above.
      - if: failure() && hashFiles('comment.md') != '' && github.event.pull_request.head.repo.full_name == github.repository
        run: gh pr comment ${{ github.event.number }} --body-file comment.md
        env:
          GH_TOKEN: ${{ github.token }}
