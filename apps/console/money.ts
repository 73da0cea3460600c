import type { ActionDetail } from "../../host/shell-client/index.ts";

/**
 * ISO 4217's currencies whose minor unit is not a hundredth, by their decimals. `Intl` is no guide:
 * it gives the decimals in everyday use, which for IQD are none of its three.
 */
const DECIMALS: readonly (readonly [number, string])[] = [
  [0, "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW"],
];

const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));

/** Such as `USD 5.00`, exact to the last digit. */
export function describeMoney({ units, currency }: NonNullable<ActionDetail["amount"]>): string {
  const listed = DECIMALS.find(([, codes]) => codes.split(" ").includes(currency))?.[0];
  if (listed === undefined && !CURRENCIES.has(currency))
    return `${units} minor units of ${currency}`;
  const decimals = listed ?? 2;
  const format = new Intl.NumberFormat("en", { minimumFractionDigits: decimals });
  return `${currency} ${format.format(`${units}e-${decimals}` as `${number}`)}`;
}
