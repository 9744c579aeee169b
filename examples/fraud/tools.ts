import type { ToolContext } from "troika-runtime";

type Order = Awaited<ReturnType<ToolContext["history"]>>[number];

/** Each tool reads the newest orders only, so that a busy device cannot make it slow. */
const MAX_ORDERS = 200;
const MAX_DEVICES = 5;
const MAX_LISTED = 20;

const ordersOf = (context: ToolContext, entity: "user" | "device", id: string) =>
  context.history(entity, id, { limit: MAX_ORDERS });

const distinct = <T>(values: (T | undefined)[]) => [...new Set(values)].filter((value) => value !== undefined);

const totals = (orders: Order[]) => ({
  orders: orders.length,
  known_frauds: orders.filter((order) => order.labels.includes("fraud")).length,
  first_order_at: orders.at(-1)?.time ?? null,
  last_order_at: orders[0]?.time ?? null,
});

export async function getUserBehavior({ user_id }: { user_id: string }, context: ToolContext) {
  const orders = await ordersOf(context, "user", user_id);
  const amounts = orders.map((order) => Number(order.input.amount));
  const sum = amounts.reduce((total, amount) => total + amount, 0);
  return {
    ...totals(orders),
    older_orders_left_out: orders.length === MAX_ORDERS,
    mean_amount: orders.length > 0 ? Number((sum / orders.length).toFixed(2)) : null,
    largest_amount: orders.length > 0 ? Math.max(...amounts) : null,
    devices: distinct(orders.map((order) => order.entities.device)).length,
  };
}

export async function getDeviceFingerprint({ device_id }: { device_id: string }, context: ToolContext) {
  const orders = await ordersOf(context, "device", device_id);
  return {
    ...totals(orders),
    older_orders_left_out: orders.length === MAX_ORDERS,
    accounts: distinct(orders.map((order) => order.entities.user)).length,
    ip_addresses: distinct(orders.map((order) => order.input.ip)).length,
    browsers: distinct(orders.map((order) => order.input.browser)).slice(0, MAX_LISTED),
  };
}

export async function getRelatedAccounts({ user_id }: { user_id: string }, context: ToolContext) {
  const own = await ordersOf(context, "user", user_id);
  const devices = distinct(own.map((order) => order.entities.device)).slice(0, MAX_DEVICES);
  const onDevices = await Promise.all(devices.map((device) => ordersOf(context, "device", device)));
  const others = onDevices
    .flat()
    .filter((order) => order.entities.user !== user_id)
    .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const accounts = distinct(others.map((order) => order.entities.user))
    .map((id) => ({ user_id: id, ...totals(others.filter((order) => order.entities.user === id)) }))
    .sort((a, b) => b.known_frauds - a.known_frauds);
  return {
    devices_searched: devices.length,
    related_accounts: accounts.length,
    accounts: accounts.slice(0, MAX_LISTED),
  };
}
