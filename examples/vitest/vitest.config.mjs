// The first test also waits for the server to start.
export default { test: { testTimeout: 60_000, hookTimeout: 60_000 } };
