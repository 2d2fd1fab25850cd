import { appendFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

// Renders /N after N milliseconds, and appends a line to $SERVED_LOG for each.
export default async function Page({ params }) {
  await setTimeout(Number((await params).delay));
  appendFileSync(process.env.SERVED_LOG, "served\n");
  return "ok";
}
