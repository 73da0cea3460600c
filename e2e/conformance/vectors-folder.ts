export const VECTORS = process.env.CAPGATE_VECTORS ?? "../shared/vectors";
