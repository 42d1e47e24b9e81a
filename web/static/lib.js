export * from "./vendor/preact/standalone.module.js";
