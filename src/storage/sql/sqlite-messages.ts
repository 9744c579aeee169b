export interface ThreadSetup {
  file: string;
  role: "writer" | "reader";
}

export type Request = { name: string; args: unknown }[] | "scrub" | "close";
