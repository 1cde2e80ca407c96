import js from "./tests/node_modules/@eslint/js/src/index.js";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  {
    // These scripts share one scope in the page. The type checker finds undefined names.
    files: ["tools/**"],
    languageOptions: { sourceType: "script" },
    rules: { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }], "prefer-const": "off" },
  },
  {
    files: ["tests/**", "bench/**"],
    languageOptions: {
      globals: { console: "readonly", process: "readonly", URL: "readonly", globalThis: "readonly", getComputedStyle: "readonly" },
    },
  },
];
