// Sends Varve's events to pino as log lines, and to OpenTelemetry as spans and metrics.
//
//   npm install pino @opentelemetry/api@1.9 @opentelemetry/sdk-trace-base@2 @opentelemetry/sdk-metrics@2
//   node telemetry.js TABLE [delta|iceberg]
//
// The exporters here print to the console. A service would use its own, such as OTLP's.
import { subscribe } from "node:diagnostics_channel";
import { metrics, SpanStatusCode, trace } from "@opentelemetry/api";
import { ConsoleMetricExporter, MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor, ConsoleSpanExporter } from "@opentelemetry/sdk-trace-base";
import pino from "pino";
import { createRuntime, createTable, openTable, sql } from "varve";

// pino hears the events of one runtime.
const log = pino({ level: process.env.LOG_LEVEL ?? "info" });
const LEVELS = { warning: "warn", commit: "info", conflict: "info", maintenance: "info" };
const runtime = createRuntime({ onEvent: (event) => log[LEVELS[event.type] ?? "debug"](event, `varve ${event.type}`) });

// OpenTelemetry hears those of every runtime in the process, through the channel.
const tracing = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(new ConsoleSpanExporter())] });
const reader = new PeriodicExportingMetricReader({ exporter: new ConsoleMetricExporter() });
const metering = new MeterProvider({ readers: [reader] });
trace.setGlobalTracerProvider(tracing);
metrics.setGlobalMeterProvider(metering);

const tracer = trace.getTracer("varve");
const meter = metrics.getMeter("varve");
const durations = meter.createHistogram("varve.duration", { unit: "s" });
const conflicts = meter.createCounter("varve.conflicts");
const warnings = meter.createCounter("varve.warnings");

subscribe("varve", ({ type, durationMs, error, ...fields }) => {
  if (type === "conflict") conflicts.add(1, { rule: fields.rule });
  if (type === "warning") warnings.add(1, { code: fields.code });
  if (durationMs === undefined) return;
  durations.record(durationMs / 1000, { type });
  if (type === "wait") return;

  // These events come when their work has ended, so the span is dated back.
  const now = Date.now();
  const attributes = Object.fromEntries(Object.entries(fields).map(([name, value]) => [`varve.${name}`, value]));
  const span = tracer.startSpan(`varve.${type}`, { startTime: new Date(now - durationMs), attributes });
  if (error) span.setStatus({ code: SpanStatusCode.ERROR, message: error.reason ?? error.code ?? error.name });
  span.end(new Date(now));
});

// Some work to report: a transaction that loses to another writer, and runs again.
const [location, format] = process.argv.slice(2);
const schema = { id: "int", stock: "int" };
const products = await createTable(location, { format, schema, ifNotExists: true, runtime });
await products.append([{ id: 1, stock: 10 }]);
const sell = (table) => table.update({ set: { stock: sql`stock - 1` }, where: "id = 1" });
let runs = 0;
await products.transaction(async (tx) => {
  await sell(tx);
  if (++runs === 1) await sell(await openTable(location, { runtime }));
});
await products.append([{ id: 2, stock: 5 }]);
await products.optimize();

await runtime.close();
await Promise.all([tracing.shutdown(), metering.shutdown()]);
