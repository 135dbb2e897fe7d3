import { defaultRuntime } from "../../src/runtime/runtime.js";

export const { engine } = defaultRuntime;
export const withSession = engine.withSession.bind(engine);
export const openStore = defaultRuntime.openStore.bind(defaultRuntime);
