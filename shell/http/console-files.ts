// The type of `#console-files`, which the build fills with the page's files.

export declare const html: string;
export declare const css: string;
export declare const script: string;
