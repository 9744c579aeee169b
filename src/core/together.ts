/**
 * Awaits parts of an operation that run side by side, so that their statements share round trips. It fails only once
 * all have ended, or one could go on writing after the rollback.
 */
export async function together<const Parts extends readonly unknown[]>(parts: Parts) {
  try {
    return await Promise.all(parts);
  } catch (error) {
    await Promise.allSettled(parts);
    throw error;
  }
}
