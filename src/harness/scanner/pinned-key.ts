/** The key that signed sandbox/scanner.wasm. sandbox/build.mjs writes this file. */
export const PINNED_KEY = "ed25519:btMeM3tXNSMdcRFGJ188poX2jG46lkmrH2g1rbFGlFI";
