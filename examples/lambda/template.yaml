AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
# docs/guides/protect-a-lambda-function.md says how to deploy it.
Description: A tool behind capgate, with its records in DynamoDB.

Parameters:
  IssuerKey:
    Type: String
    Description: The public key whose tokens count

Resources:
  Layer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      ContentUri: ../../dist/capgate-layer.zip
      CompatibleRuntimes: [nodejs22.x, nodejs24.x]

  Receipts:
    Type: AWS::DynamoDB::Table
    # The records outlast the stack.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: receipt_id, AttributeType: S }
        - { AttributeName: timestamp, AttributeType: "N" }
      KeySchema:
        - { AttributeName: receipt_id, KeyType: HASH }
        - { AttributeName: timestamp, KeyType: RANGE }

  Tool:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: nodejs24.x
      # A folder that holds app.mjs: node/app.js, or your own handler, bundled by esbuild.
      CodeUri: ../../dist/example-function
      Handler: app.handler
      MemorySize: 512
      Timeout: 15
      Layers: [!Ref Layer]
      Environment:
        Variables:
          CHIO_TRUSTED_ISSUERS: !Sub '["${IssuerKey}"]'
          CHIO_RECEIPT_TABLE: !Ref Receipts
      Policies:
        - Statement:
            - Effect: Allow
              Action: dynamodb:BatchWriteItem
              Resource: !GetAtt Receipts.Arn
      # The token is the credential.
      FunctionUrlConfig:
        AuthType: NONE

Outputs:
  Url:
    Value: !GetAtt ToolUrl.FunctionUrl
